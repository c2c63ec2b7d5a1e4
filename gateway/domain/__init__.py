"""The types that every part shares. Nothing here imports another part of Pith."""
