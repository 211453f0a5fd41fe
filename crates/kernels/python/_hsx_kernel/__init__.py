"""IPython behind hsx's kernel. `src/python.rs` describes the orders that it gets and what it says."""
