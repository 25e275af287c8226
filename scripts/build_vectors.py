"""Write character vectors, in word2vec's text format, from a PCA of Chinese BERT's embeddings."""

import argparse
from pathlib import Path

import numpy as np
from safetensors import safe_open

from mainloc_core.tagging.base_model import base_folder
from mainloc_core.tagging.config import BaseModel
from mainloc_core.text.folding import fold

SIZE = 128


def write_vectors(output: Path) -> None:
    folder = base_folder(BaseModel())
    tokens = (folder / "vocab.txt").read_text("utf-8").split("\n")
    with safe_open(folder / "model.safetensors", "np") as weights:
        table = weights.get_tensor("bert.embeddings.word_embeddings.weight")
    rows = [
        row
        for row, token in enumerate(tokens)
        if len(token) == 1 and fold(token) == token and not token.isspace()
    ]
    centred = table[rows] - table[rows].mean(axis=0)
    components = np.linalg.svd(centred, full_matrices=False)[2][:SIZE]
    with output.open("w", encoding="utf-8") as out:
        print(len(rows), SIZE, file=out)
        for row, vector in zip(rows, centred @ components.T, strict=True):
            print(tokens[row], *(f"{value:.5f}" for value in vector), file=out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    write_vectors(parser.parse_args().output)
