"""Translation validation: holds each rewrite to its rule's numerical class."""
