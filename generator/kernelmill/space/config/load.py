"""Reads a library config and the configs that it extends."""

from pathlib import Path

from kernelmill import paths
from kernelmill.blueprint.catalogue import WARP_GEMMS_FILE
from kernelmill.blueprint.layers import MAX_EXTENDS
from kernelmill.blueprint.model import Expression, Target
from kernelmill.blueprint.targets import TARGETS_FILE, find_targets, load_targets, with_targets
from kernelmill.blueprint.yaml_file import Document, read_yaml
from kernelmill.errors import InputError, Location, did_you_mean
from kernelmill.space.config.file_format import LibraryFile, OperatorSection
from kernelmill.space.config.load_operator import Layer, last_with, load_operator
from kernelmill.space.config.model import LibraryConfig, OperatorConfig, ResourceLimit


def find_config(config: str | Path, folder: Path = Path(), location: Location | None = None) -> Path:
    """The file that CONFIG means: a path, or else the name of a shipped library config."""
    shipped = {path.stem: path for path in sorted(paths.LIBRARIES.glob("*.yaml"))}
    path = folder / config
    try:
        if path.exists() and not path.is_dir():
            return path.resolve()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", location) from None
    if str(config) in shipped:
        return shipped[str(config)]
    inside = Path(config) if path.is_dir() else Path(config).parent
    nearby = sorted(str(inside / found.name) for found in (folder / inside).glob("*.y*ml"))
    hint = did_you_mean(config, [*shipped, *nearby])
    raise InputError(f"'{config}' is neither a file nor a shipped library config{hint}", location)


def _read_layers(path: Path) -> list[Layer[LibraryFile]]:
    """The config and all that it extends, the furthest first."""
    layers: list[Layer[LibraryFile]] = []
    while True:
        document = read_yaml(path)
        if (
            isinstance(document.data, dict)
            and "operator" in document.data
            and document.data.keys() & {"kernels", "hooks", "arguments"}
        ):
            raise InputError(
                "this is a blueprint; name it under `operators` in a library config", document.at()
            )
        file = document.validate(LibraryFile)
        layers.insert(0, Layer(file, document))
        if file.extends is None:
            return layers
        named = document.path_to(file.extends, "extends")
        path = find_config(
            named if "$" in file.extends else file.extends, path.parent, document.at("extends")
        )
        if any(path == layer.document.path for layer in layers):
            raise InputError(f"extends goes round in a circle, back to {path}", document.at("extends"))
        if len(layers) == MAX_EXTENDS:
            raise InputError(f"extends is more than {MAX_EXTENDS} files deep", document.at("extends"))


def _known_targets(layers: list[Layer[LibraryFile]]) -> dict[str, Target]:
    own = [
        (entry.name, entry, document / "targets" / index)
        for file, document in layers
        for index, entry in enumerate(file.targets)
        if not isinstance(entry, str)
    ]
    return with_targets(load_targets(), own) if own else load_targets()


def _target_names(layer: Layer[LibraryFile], known: dict[str, Target]) -> tuple[str, ...]:
    names = [entry if isinstance(entry, str) else entry.name for entry in layer.section.targets]
    found = (find_targets([name], layer.document.at("targets", i), known) for i, name in enumerate(names))
    return tuple(dict.fromkeys(target.name for targets in found for target in targets))


def _operators(layers: list[Layer[LibraryFile]], targets: dict[str, Target]) -> dict[str, OperatorConfig]:
    sections: dict[str, list[Layer[OperatorSection]]] = {}
    for file, document in layers:
        for index, (name, section) in enumerate(file.operators.items()):
            listing = document / "operators"
            entry = listing / (index if isinstance(listing.data, list) else name)
            if section is not None:
                sections.setdefault(name, []).append(Layer(section, entry))
            elif not sections.pop(name, None):
                hint = did_you_mean(name, sections)
                raise InputError(f"there is no operator '{name}' to leave out{hint}", entry.at())
    if not sections:
        raise InputError("the config names no operators", layers[-1].document.at("operators"))
    request = (last_with(layers, "request") or layers[-1]).section.request
    return {name: load_operator(name, found, request, targets) for name, found in sections.items()}


def _resources(layers: list[Layer[LibraryFile]]) -> tuple[ResourceLimit, ...]:
    limits = {}
    for file, document in layers:
        for resource, limit in file.resources.items():
            location = document.at("resources", resource)
            if limit.min is None and limit.max is None:
                raise InputError(f"the limit on {resource} needs a max or a min", location)
            limits[resource] = ResourceLimit(resource, limit.min, limit.max, limit.action, location)
    return tuple(limits.values())


def _files(names: list[str], document: Document, key: str) -> tuple[Path, ...]:
    return tuple(document.existing(name, key, index) for index, name in enumerate(names))


def load_config(config: str | Path) -> LibraryConfig:
    layers = _read_layers(find_config(config))
    settings = {key: last_with(layers, key) or layers[-1] for key in LibraryFile.model_fields}
    targets, tuning, traces = settings["targets"], settings["tuning"], settings["traces"]
    known = _known_targets(layers)
    target_names = _target_names(targets, known)
    operators = _operators(layers, known)
    tuning_files = _files(tuning.section.tuning, tuning.document, "tuning")
    trace_files = _files(traces.section.traces, traces.document, "traces")
    yaml_files = [layer.document.path for layer in layers]
    yaml_files += dict.fromkeys(
        p for o in operators.values() for p in (*o.blueprint.extended, o.blueprint.path)
    )
    files = [layer.document.indirections for layer in layers]
    blueprints = [operator.blueprint for operator in operators.values()]
    functions = [
        kernel.host_function for b in blueprints for kernel in b.kernels.values() if kernel.host_function
    ]
    templates = [path for function in functions for path in function.included]
    return LibraryConfig(
        path=layers[-1].document.path,
        name=settings["name"].section.name,
        prefix=settings["prefix"].section.prefix.rstrip("_"),
        targets=target_names,
        code_objects=settings["code_objects"].section.code_objects,
        operators=operators,
        only=tuple(Expression(file.only, document.at("only")) for file, document in layers if file.only),
        resources=_resources(layers),
        tuning=tuning_files,
        traces=trace_files,
        traces_location=traces.document.at("traces") if trace_files else None,
        traced_sizes=settings["traced_sizes"].section.traced_sizes,
        max_instances=settings["max_instances"].section.max_instances,
        sources=(*yaml_files, *templates, TARGETS_FILE, WARP_GEMMS_FILE, *tuning_files, *trace_files),
        links=tuple(sorted(set().union(*(f.links for f in files), *(b.links for b in blueprints)))),
        variables=tuple(
            sorted(set().union(*(f.variables for f in files), *(b.variables for b in blueprints)))
        ),
        library_version=settings["library_version"].section.library_version,
        flags={kind: tuple(flags) for kind, flags in settings["flags"].section.flags},
    )
