"""Image operations in millimetres, shared by every stage."""
