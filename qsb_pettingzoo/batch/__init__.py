"""Many games in lock-step, on Numba kernels.

Fields are packed, eight cells to a byte, and each byte becomes eight floats in one vector store.
64 cells or flips are drawn at once, which takes one random word at a probability of ½ and a little
over eight at any other. One kernel call checks and plays a turn of bits. Boxes are measured in
NumPy, which is slower.
"""
