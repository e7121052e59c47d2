"""The host under test: ParaView with a plugin, or plain VTK with the package sonde."""

import sys

from host_choice import IN_PARAVIEW

from .launch import BUILD

if IN_PARAVIEW:
    from paraview import servermanager, simple

    sys.path.append(str(BUILD / "python"))
else:
    from . import plain_vtk as simple


def is_one_process():
    connection = servermanager.ActiveConnection if IN_PARAVIEW else None
    return not connection or (
        not connection.IsRemote() and connection.GetNumberOfDataPartitions() == 1
    )


def mark_modified(proxy):
    proxy.GetClientSideObject().Modified()
    if IN_PARAVIEW:
        proxy.SMProxy.MarkModified(proxy.SMProxy)


def send_again(proxy):
    """Sets each property to the value that it has."""
    if IN_PARAVIEW:
        proxy.SMProxy.MarkAllPropertiesAsModified()
        proxy.UpdateVTKObjects()
    else:
        proxy.send_again()


def turned_about_z(source, degrees):
    if not IN_PARAVIEW:
        return simple.turned_about_z(source, degrees)
    turned = simple.Transform(Input=source)
    turned.Transform.Rotate = [0, 0, degrees]
    return turned
