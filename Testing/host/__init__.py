"""A stand-in for the Slicer application: its real core, real Qt widgets and PythonQt's rules."""
