"""Arithmetic of the small networks that ship with gfmdask."""
