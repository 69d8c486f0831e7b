"""`convert-nn-to-tosa`."""

from planish.conversion.lowering.conversion import Conversion
from planish.transforms import pipelines


class ConvertNnToTosa(Conversion):
    """Lowers every nn op to TOSA 1.0, and a statically quantised model to its integer ops."""

    name = "convert-nn-to-tosa"
    reads = Conversion.reads | {"convert_interface", "size_threshold"}
    lowers_to = "tosa"
    steps = pipelines.NN_TO_TOSA
