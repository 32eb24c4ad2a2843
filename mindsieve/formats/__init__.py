"""The file formats that trainers read: tokenizers, MindRecord and Megatron. Nothing here knows about workspaces.

For tokenizers, start at `tokenizer_files`. For the training files, start at `mindrecord` or `megatron`.
"""
