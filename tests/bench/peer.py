"""`peer.py ENGINE FOLDER` scores pairs on one core with PyTorch or ONNX Runtime.

It speaks the protocol of `bench-model`, and runs in the environment that `tests/bench/run` makes.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import onnxruntime  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]
from onnxruntime import quantization
from tokenizers import Tokenizer  # type: ignore[import-not-found]
from transformers import AutoModelForSequenceClassification  # type: ignore[import-not-found]

BATCH = 16
INPUTS = ["input_ids", "attention_mask"]

# Token ids and their mask to logits.
Network = Callable[[Any, Any], Any]


def onnx(model: Any, is_quantised: bool) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    example = torch.ones((2, 8), dtype=torch.long)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        axes = {name: {0: "batch", 1: "tokens"} for name in INPUTS}
        torch.onnx.export(
            model, (example, example), path, input_names=INPUTS, dynamic_axes=axes, dynamo=False
        )
        if is_quantised:
            quantization.quantize_dynamic(
                path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
            )
        session = onnxruntime.InferenceSession(path, options)

    def run(ids: Any, mask: Any) -> Any:
        inputs = dict(zip(INPUTS, (ids.numpy(), mask.numpy()), strict=True))
        return torch.from_numpy(session.run(None, inputs)[0])

    return run


def load(engine: str, folder: str) -> tuple[Network, list[int]]:
    """The network, and the positions of support and conflict among its logits."""
    dtype = torch.bfloat16 if engine == "pytorch-bfloat16" else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype).eval()
    labels = [model.config.label2id[label] for label in ("entailment", "contradiction")]
    if engine.startswith("onnx"):
        return onnx(model, engine == "onnx-int8"), labels
    return lambda ids, mask: model(ids, mask).logits, labels


def score(network: Network, labels: list[int], sequences: list[list[int]]) -> list[list[float]]:
    """Batches are of like lengths, so that little is padded."""
    order = sorted(range(len(sequences)), key=lambda at: len(sequences[at]))
    scores: dict[int, list[float]] = {}
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        rows = [torch.tensor(sequences[at]) for at in batch]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        chances = network(ids, (ids != 0).long()).double().softmax(-1)
        scores.update(zip(batch, chances[:, labels].logit().tolist(), strict=True))
    return [scores[at] for at in range(len(sequences))]


def main() -> None:
    engine, folder = sys.argv[1:]
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    with redirect_stdout(sys.stderr):
        network, labels = load(engine, folder)
    for line in sys.stdin:
        sequences = [tokenizer.encode(*pair).ids for pair in json.loads(line)]
        print(json.dumps(score(network, labels, sequences)), flush=True)


if __name__ == "__main__":
    main()
