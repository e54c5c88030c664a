"""Pedals, controllers and the keyboard."""
