"""One folder for each target. `registry` says where its class and its own passes are."""
