"""Fits the word weights of the lint's rule `advice`, and prints its cross-validated rates.

    pip install huggingface_hub numpy onnxruntime scikit-learn tokenizers
    python tools/advice/fit.py

A logistic regression tells advice.txt from description.txt and trivia.txt, which are model-written
and model-labelled. A sentence is the sum of its words' embeddings, so the fit folds into one number
for each word, also for those that no sentence here holds. New weights need a new version of the lint.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from tokenizers import Tokenizer

HERE = Path(__file__).parent
TABLE = HERE.parent.parent / "assets/placebo/lint/advice.txt"
MODEL = "Xenova/all-MiniLM-L6-v2"

# The log odds above which a sentence fails. It is high because a placebo has many sentences.
THRESHOLD = 2.5
# Smaller weights, in tenths, are left out of the table.
LEAST_WEIGHT = 4
# How far a word may depart from its embedding. Han, kana and Hangul have none.
OWN_SHARE = {True: 0.6, False: 1.5}

HAN_OR_KANA = "\u3040-\u30ff\u3400-\u9fff"
HANGUL = "\uac00-\ud7a3"


def features(sentence: str) -> set[str]:
    """As `features` in src/placebo/lint/advice.rs."""
    words = re.findall(f"[{HAN_OR_KANA}]|[{HANGUL}]+|[a-z0-9]+", sentence.lower())
    return {*words, *re.findall(f"(?=([{HAN_OR_KANA}{HANGUL}]{{2}}))", sentence)}


def embed(words: list[str], tokenizer: Tokenizer) -> NDArray[np.float32]:
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    by_length: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for place, word in enumerate(words):
        ids = [token for token in tokenizer.encode(word).ids if token != 0]
        by_length[len(ids)][place] = ids
    vectors = np.zeros((len(words), 384), np.float32)
    for alike in by_length.values():
        places = list(alike)
        for start in range(0, len(places), 512):
            batch = places[start : start + 512]
            tokens = np.array([alike[place] for place in batch])
            inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    return vectors


def presence(sentences: list[set[str]], words: list[str]) -> sparse.csr_array:
    """A row for each sentence and a column for each word."""
    column = {word: place for place, word in enumerate(words)}
    cells = [(row, column[word]) for row, held in enumerate(sentences) for word in held if word in column]
    return sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)), shape=(len(sentences), len(words)))


def write(weights: dict[str, float], bias: float) -> None:
    groups: dict[int, list[str]] = defaultdict(list)
    for word, weight in sorted(weights.items()):
        groups[round(10 * weight)].append(word)
    lines = [
        "# How much each word speaks for advice and against description, in tenths of log odds.",
        "# tools/advice/fit.py writes this, with embeddings from sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0).",
        f"limit {round(10 * (THRESHOLD - bias))}",
    ]
    for tenths in sorted(groups, reverse=True):
        if abs(tenths) >= LEAST_WEIGHT:
            lines += [f"{tenths} {line}" for line in textwrap.wrap(" ".join(groups[tenths]), 200)]
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    advice, description, trivia = (
        (HERE / f"{name}.txt").read_text(encoding="utf-8").splitlines() for name in ("advice", "description", "trivia")
    )
    sentences = [features(sentence) for sentence in advice + description + trivia]
    is_advice = np.arange(len(sentences)) < len(advice)
    seen = sorted(set().union(*sentences))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    english = sorted({word for word in [*tokenizer.get_vocab(), *seen] if re.fullmatch("[a-z]+", word)})
    vectors = embed(english, tokenizer)
    shares = np.array([OWN_SHARE[word.isascii()] for word in seen])
    inputs = sparse.hstack([presence(sentences, seen) * shares, presence(sentences, english) @ vectors]).tocsr()

    model = LogisticRegression(C=3, max_iter=500)
    # Neighbours share a subject, so they are held out together.
    folds = PredefinedSplit(np.arange(len(sentences)) // 10 % 5)
    fails = cross_val_predict(model, inputs, is_advice, cv=folds, method="decision_function") > THRESHOLD
    print(f"held out: {fails[is_advice].mean():.1%} of advice fails, and {fails[~is_advice].mean():.2%} of the rest")

    own, shared = np.split(model.fit(inputs, is_advice).coef_[0], [len(seen)])
    weights = defaultdict(float, zip(english, vectors @ shared, strict=True))
    for word, weight in zip(seen, own * shares, strict=True):
        weights[word] += weight
    write(weights, model.intercept_[0])


if __name__ == "__main__":
    main()
