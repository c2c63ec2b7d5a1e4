"""Model providers behind one small protocol, and what every call to them costs."""
