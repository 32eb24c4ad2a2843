# The default recipe with two more layers. Paths are relative to the folder that you run the command in.
name: with-my-layers

bylines:
  layer: examples/layers/bylines.py:Bylines
  after: clean

shouting:
  layer: examples/layers/shouting.py:Shouting
  after: rules
  max_exclamations: 5
