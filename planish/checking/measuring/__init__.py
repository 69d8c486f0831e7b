"""Size, error and run time of two models. It measures, and neither judges nor prints."""
