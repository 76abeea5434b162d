"""`edge-smmr info`."""

import json
from dataclasses import asdict

from edge_smmr.cli.options import Json, OnnxModel
from edge_smmr.evaluation.score_text import score_text

_LABELS = {
    "given": "the data's own",
    "model": "model-labelled",
    "mixed": "model-labelled, some checked",
}


def command(model: OnnxModel, as_json: Json = False) -> None:
    """Show what a model is, what it takes and gives, and how it scored."""
    from edge_smmr.runtime import load

    loaded = load(model)
    info, session = loaded.info, loaded.session
    inputs, outputs = (
        {item.name: item.shape for item in side}
        for side in (session.get_inputs(), session.get_outputs())
    )
    if as_json:
        facts = {key: value for key, value in asdict(info).items() if key != "trained_on"}
        facts |= {"inputs": inputs, "outputs": outputs, "bytes": model.stat().st_size}
        print(json.dumps(facts))
        return

    def shapes(named: dict[str, list[object]]) -> str:
        return ", ".join(f"{name} [{', '.join(map(str, shape))}]" for name, shape in named.items())

    sizes = [info.frame_size, *info.other_frame_sizes]
    rows = {
        "Task": f"{info.task} ({info.kind} model, {info.recipe} recipe)",
        "Footage": ", ".join("x".join(map(str, size)) for size in sizes if size),
        "Classes": ", ".join(info.classes),
        "Threshold": f"{info.threshold:g}" if info.threshold else "",
        "Input": shapes(inputs),
        "Outputs": shapes(outputs),
        "Labels": _LABELS.get(info.labels, info.labels),
        "File": f"{model.stat().st_size / 1000:.0f} KB, format {info.format_version}",
    }
    print("\n".join(f"{name:<11}{value}" for name, value in rows.items() if value))
    if info.validation:
        print(score_text(info.validation, held_out=True))
