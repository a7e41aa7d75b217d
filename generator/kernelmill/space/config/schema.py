"""JSON Schemas for editors, generated from the models that the loaders check files against."""

from typing import Any

from kernelmill.blueprint.file_format import BlueprintFile
from kernelmill.blueprint.yaml_file import Section
from kernelmill.space.config.file_format import LibraryFile
from kernelmill.space.tuning.table import TuningTable

FORMATS: dict[str, type[Section]] = {
    "blueprint": BlueprintFile,
    "library": LibraryFile,
    "tuning": TuningTable,
}


def json_schema(name: str) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **FORMATS[name].model_json_schema()}
