"""Pickwise tells a labelling platform which items to label next."""
