"""PyQt5 made to behave like PythonQt, the binding that Slicer uses."""
