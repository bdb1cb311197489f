"""Hot loops, and the ragged tables that they work on. `jit` alone knows how they are compiled."""
