"""Changes to a model's interface that a user asks for. They come before every pass."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.cache_ports import PAST, PRESENT
from planish.support import parsers
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Section, declare, switch
from planish.support.parsers import ValueParser
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import arguments, cutting, shapes
from planish.transforms.surgery.arguments import Named, PerChannel
from planish.transforms.surgery.editing.interface import Interface, Record


def _named(parser: ValueParser, metavar: str, help: str, flags: Sequence[str] = ()) -> Named:
    return declare((), parser, Section.SURGERY, help, metavar, flags=flags)


def _per_channel(help: str) -> PerChannel | None:
    return declare(None, parsers.PER_CHANNEL, Section.SURGERY, help, "[NAME:]A,B,C")


@dataclass(frozen=True, kw_only=True)
class Surgery:
    """The changes to make to an interface. Every name is one of the original model."""

    input_shapes: Named = _named(
        parsers.SHAPES,
        "NAME:SIZES",
        "numbers or names, as in x:batch,3,224,224",
        flags=("--input-shapes", "--overwrite-input-shape"),
    )
    dim: Named = _named(parsers.DIMS, "NAME=SIZE", "set named dimensions, as in batch=1,seq=128")
    inputs: Named = _named(
        parsers.PORTS, "NAME[:TYPE]", "start the model at these values, or globs"
    )
    outputs: Named = _named(
        parsers.PORTS, "NAME[:TYPE[:SIZES]]", "end it at these, as in 'present.*'"
    )
    rename: Named = _named(
        parsers.RENAMES, "OLD=NEW", "rename an input, an output or another value"
    )
    freeze: Named = _named(
        parsers.VALUES, "NAME=VALUE", "make an input a number, a list or a .npy file"
    )
    kv_cache: bool = switch(Section.SURGERY, "make a causal model take only the new tokens")
    skip_padding: bool = switch(Section.SURGERY, "compute only the real tokens of padded texts")
    output_slice: Named = _named(
        parsers.SLICES, "NAME[INDEX]", "keep part of an output, as in 'logits[:, -1]'"
    )
    mean: PerChannel | None = _per_channel("subtract these from the input's channels")
    scale: PerChannel | None = _per_channel("then divide its channels by these")
    reverse_channels: bool | Named = declare(
        False,
        parsers.SWITCH_OR_NAMES,
        Section.SURGERY,
        "take BGR for RGB, or the reverse; name the inputs if several could be meant",
        "NAME",
    )
    layout: Named | None = declare(
        None,
        parsers.LAYOUTS,
        Section.SURGERY,
        "take the channels last, or with nchw first",
        "[NAME:]nhwc",
    )

    # These follow from the pipeline's options and the target.
    convert_interface: bool = False
    fixes_implied_sizes: bool = False
    narrows_integers: bool = False

    @property
    def is_empty(self) -> bool:
        return all(getattr(self, field.name) is field.default for field in fields(self))

    @property
    def is_asked_for(self) -> bool:
        """Whether the user asked for any of it, and not only the target."""
        return not replace(self, fixes_implied_sizes=False, narrows_integers=False).is_empty

    def apply(self, module: ModuleOp, run: Run, options: Options) -> Record:
        if self.is_empty:
            return Record()
        from planish.transforms.surgery import for_target, output_slices, preprocessing

        if self.kv_cache and self.skip_padding:
            both = f"{option('kv_cache')} and {option('skip_padding')} cannot be combined"
            raise PlanishError(f"{both}: a cache holds the keys of the padding too")
        model = Interface(module, run)
        cut = (self._add_cache if self.kv_cache else self._resize_and_cut)(model, options)
        if self.skip_padding:
            from planish.transforms.surgery.padding.conversion import skip_padding

            # One position keeps its value even where it is padding, as a pooler's does.
            pick = partial(output_slices.apply_single_positions, model, self.output_slice)
            skip_padding(model, options, pick)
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
        inputs, _ = arguments.partition(self.inputs, PAST)
        outputs, _ = arguments.partition(self.outputs, PRESENT)
        return Surgery(inputs=inputs, outputs=outputs, freeze=self.freeze)

    def _resize_and_cut(self, model: Interface, options: Options) -> cutting.Cut:
        from planish.transforms.surgery import freezing

        sizes = shapes.Sizes(model, self.input_shapes, self.dim, self.layout)
        cut = cutting.Cut(model, self.inputs, self.outputs)
        sizes.apply(ends=cut.outputs)  # first, so that the types at the cut have them
        sizes.before_cut(cut.inputs)
        cut.apply()
        sizes.apply(is_last=True)
        sizes.open_batches(options)
        freezing.freeze(model, self.freeze)
        return cut

    def _add_cache(self, model: Interface, options: Options) -> cutting.Cut:
        """Adds the cache while the length is still open, and only then sets the sizes."""
        from planish.transforms.surgery.cache.conversion import add_cache

        cut = self.before_cache._resize_and_cut(model, options)
        add_cache(model, options)
        _, inputs = arguments.partition(self.inputs, PAST)
        _, outputs = arguments.partition(self.outputs, PRESENT)
        cut.ask_types(inputs, outputs)
        resizing = Surgery(input_shapes=self.input_shapes, dim=self.dim, layout=self.layout)
        resizing._resize_and_cut(model, options)
        return cut
