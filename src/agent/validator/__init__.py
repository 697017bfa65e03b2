"""Judging results against the contract."""
