"""Makes a model of one sample take a batch, in which each sample gives what it gave alone.

The model is read as a function of one sample, and built anew op by op. Each op takes the first way
that suits it: the batch runs along an axis that the op keeps apart (`following`), or along a new
leading one, as in JAX's `vmap` (`lifting`), or the op runs once for each sample (`looping`).
Shapes stay those of one sample, so it does not matter where an exporter wrote its 1.
"""
