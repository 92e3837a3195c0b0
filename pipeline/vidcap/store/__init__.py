"""The HDF5 feature store and the work cache. docs/store.md describes both formats."""
