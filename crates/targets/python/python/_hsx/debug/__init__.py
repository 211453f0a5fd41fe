"""The debugger's side in the program's process.

debugpy's tracer finds the lines, steps and exceptions, and `tracer` alone knows how. The rest answers
the calls of `target/mod.rs`, in the shapes of hsx's protocol.
"""
