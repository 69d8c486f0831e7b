"""Rules that fold other ops into convolutions and matrix products."""
