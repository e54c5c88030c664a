"""Bring bags that were recorded elsewhere into a campaign."""
