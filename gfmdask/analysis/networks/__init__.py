"""The small networks that ship with gfmdask: their weights, and the code that runs them."""
