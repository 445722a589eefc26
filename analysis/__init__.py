"""The maths. Nothing here reads or writes anything."""
