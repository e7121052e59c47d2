"""Test data and their way through VTK. pvserver imports this, so it cannot use paraview.simple."""
