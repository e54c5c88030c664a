"""The quality gate: one module for each family of checks."""
