"""Changes to a model's interface that a user asks for. They come before every pass."""

from dataclasses import dataclass, fields, replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.cache_ports import PAST, PRESENT
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import (
    arguments,
    cutting,
    for_target,
    freezing,
    output_slices,
    preprocessing,
    shapes,
)
from planish.transforms.surgery.arguments import Named
from planish.transforms.surgery.interface import Interface, Record


@dataclass(frozen=True)
class Surgery:
    """Every name is one of the original model."""

    input_shapes: Named = ()
    dim: Named = ()
    inputs: Named = ()
    outputs: Named = ()
    rename: Named = ()
    freeze: Named = ()
    mean: preprocessing.PerChannel | None = None
    scale: preprocessing.PerChannel | None = None
    reverse_channels: bool | Named = False
    layout: Named | None = None
    convert_interface: bool = False
    kv_cache: bool = False
    output_slice: Named = ()
    fixes_implied_sizes: bool = False
    narrows_integers: bool = False
    """These two are for the target to ask for."""

    @property
    def is_empty(self) -> bool:
        return all(getattr(self, field.name) is field.default for field in fields(self))

    @property
    def is_asked_for(self) -> bool:
        """By the user."""
        return not replace(self, fixes_implied_sizes=False, narrows_integers=False).is_empty

    def apply(self, module: ModuleOp, run: Run, options: Options) -> Record:
        if self.is_empty:
            return Record()
        model = Interface(module, run)
        cut = self._add_cache(model, options) if self.kv_cache else self._resize_and_cut(model)
        output_slices.apply(model, self.output_slice)
        if self.fixes_implied_sizes:
            for_target.fix_implied_sizes(model)
        preprocessing.add(model, self.mean, self.scale, self.reverse_channels, self.layout)
        if self.narrows_integers:
            for_target.narrow_integers(model, cut)
        cut.retype(options.dtype, converts_all=self.convert_interface)
        cutting.rename(model, self.rename)
        model.commit()
        return model.record

    @property
    def before_cache(self) -> "Surgery":
        """The steps that make the model of whole texts which gets the cache."""
        inputs, _ = arguments.partition(self.inputs, PAST.rstrip("."))
        outputs, _ = arguments.partition(self.outputs, PRESENT.rstrip("."))
        return Surgery(inputs=inputs, outputs=outputs, freeze=self.freeze)

    def _resize_and_cut(self, model: Interface) -> cutting.Cut:
        sizes = shapes.Sizes(model, self.input_shapes, self.dim, self.layout)
        cut = cutting.Cut(model, self.inputs, self.outputs)
        sizes.apply(ends=cut.outputs)  # first, so that the types at the cut have them
        cut.apply()
        sizes.apply(is_last=True)
        freezing.freeze(model, self.freeze)
        return cut

    def _add_cache(self, model: Interface, options: Options) -> cutting.Cut:
        """The length must still be open, so sizes come last."""
        from planish.transforms.surgery.cache.conversion import add_cache

        cut = self.before_cache._resize_and_cut(model)
        add_cache(model, options)
        _, inputs = arguments.partition(self.inputs, PAST.rstrip("."))
        _, outputs = arguments.partition(self.outputs, PRESENT.rstrip("."))
        cut.ask_types(inputs, outputs)
        Surgery(self.input_shapes, self.dim, layout=self.layout)._resize_and_cut(model)
        return cut
