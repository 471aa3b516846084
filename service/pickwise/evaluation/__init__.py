"""Simulated campaigns, their scores and their report."""
