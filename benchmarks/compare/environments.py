"""Each peer's environment, which is made once with uv and then kept."""

import subprocess
import sys
from pathlib import Path

REQUIREMENTS = {
    "datatrove": "datatrove[io,processing]==0.10.1 spacy jieba tokenizers<1 lxml_html_clean",
    "data-juicer": "py-data-juicer==1.6.1 aiohttp jsonargparse[signatures]==4.40.0 datasets<5 fasttext-community ftfy "
    "scipy ray torch",
    "libraries": "rensa==0.5.0 datasketch==2.0.* fasttext-community kenlm==0.3.0 resiliparse==2.1.* fastwarc==2.1.* "
    "trafilatura==2.4.* lxml_html_clean",
}


def python_of(peer: str, cache: Path) -> Path:
    folder = cache / peer
    python, installed = folder / "bin/python", folder / "requirements.txt"
    if not installed.exists() or installed.read_text().split() != REQUIREMENTS[peer].split():
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        subprocess.run(["uv", "venv", "-q", "--clear", "--no-project", "-p", sys.executable, folder], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python]
        subprocess.run([*install, *REQUIREMENTS[peer].split()], check=True)
        installed.write_text(REQUIREMENTS[peer].replace(" ", "\n"))
    return python
