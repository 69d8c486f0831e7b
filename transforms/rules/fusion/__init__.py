"""Rules that recognise a layer in the arithmetic that an exporter spelled it with."""
