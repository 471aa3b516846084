"""Pools: vectors on disk, ids, geometry, cells and clusters, and the FAISS index."""
