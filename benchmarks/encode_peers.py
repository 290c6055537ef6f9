"""The peers of `encode.py`: sentence-transformers on its three back ends, and the authors' loop.

Run as a script, it exports a backbone: `encode_peers.py BACKBONE onnx|openvino FOLDER TEXTS.json`.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from contest import DEVICE

Encode = Callable[[list[list]], object]
FILES = {
    "onnx": {"float32": "onnx/model.onnx", "int8": "onnx/model_int8.onnx"},
    "openvino": {
        "float32": "openvino/openvino_model.xml",
        "bfloat16": "openvino/openvino_model.xml",
        "int8": "openvino/openvino_model_int8.xml",
    },
}
CALIBRATION_TEXTS = 32


def masked(mentions: list[list], mask: str) -> list[str]:
    """Each text with its span replaced."""
    return [text[:start] + mask + text[end:] for text, start, end in mentions]


def export(backbone: str, backend: str, folder: Path, texts: list[str]) -> None:
    """Write the backbone for a back end, in float32 and in int8 as that library quantises it."""
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    model = SentenceTransformer(backbone, backend=backend, model_kwargs={"export": True})
    model.save_pretrained(str(folder))
    if backend == "onnx":
        has_vnni = torch.cpu.get_capabilities().get("avx512_vnni")
        kind = "avx512_vnni" if has_vnni else "avx2"
        export_dynamic_quantized_onnx_model(model, kind, str(folder), file_suffix="int8")
        return
    import nncf
    import openvino

    # sentence-transformers calls this too, but only with texts from a data set on the hub.
    graph = openvino.Core().read_model(folder / FILES[backend]["float32"])
    rows = (model.tokenizer(text, return_tensors="np") for text in texts[:CALIBRATION_TEXTS])
    inputs = [{each.any_name: row[each.any_name] for each in graph.inputs} for row in rows]
    settings = {"model_type": nncf.ModelType.TRANSFORMER, "subset_size": len(inputs)}
    quantised = nncf.quantize(graph, nncf.Dataset(inputs), **settings)
    openvino.save_model(quantised, folder / FILES[backend]["int8"])


def sentence_transformers(model: str, backend: str, precision: str, batch_size: int) -> Encode:
    """`SentenceTransformer.encode`, which sorts by length, on as many threads as PyTorch has."""
    from sentence_transformers import SentenceTransformer

    threads = torch.get_num_threads()
    if backend == "torch":
        settings = {"dtype": getattr(torch, precision)}
    elif backend == "onnx":
        from onnxruntime import SessionOptions

        settings = {"file_name": FILES[backend][precision], "session_options": SessionOptions()}
        settings["session_options"].intra_op_num_threads = threads
    else:
        # Left to itself, it uses bfloat16 wherever the processor has it.
        hint = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "float32" else {}
        settings = {"file_name": FILES[backend][precision]}
        settings["ov_config"] = hint | {"INFERENCE_NUM_THREADS": str(threads)}
    peer = SentenceTransformer(model, device=DEVICE.type, backend=backend, model_kwargs=settings)
    mask = peer.tokenizer.mask_token
    return lambda mentions: peer.encode(masked(mentions, mask), batch_size=batch_size)


def authors(backbone: str) -> Encode:
    """File order, padded to 120 tokens, through the whole language model in float32."""
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(backbone)
    model = AutoModelForMaskedLM.from_pretrained(backbone).to(DEVICE)

    @torch.no_grad()
    def encode(mentions: list[list]) -> torch.Tensor:
        vectors = []
        for first in range(0, len(mentions), 128):
            texts = masked(mentions[first : first + 128], tokenizer.mask_token)
            batch = tokenizer(
                texts, padding="max_length", max_length=120, truncation=True, return_tensors="pt"
            ).to(DEVICE)
            states = model(**batch, output_hidden_states=True).hidden_states[-1]
            vectors.append(states[batch["input_ids"] == tokenizer.mask_token_id].cpu())
        return torch.cat(vectors)

    return encode


if __name__ == "__main__":
    name, kind, target, file = sys.argv[1:]
    export(name, kind, Path(target), json.loads(Path(file).read_text()))
