"""The lab's exercises and the lecture's examples."""
