"""The plugins refuse another ParaView than their own, before they bring in its libraries."""

import os

import pytest
from harness.launch import BUILD, finish

PLUGINS = sorted(BUILD.glob("lib/sonde*/*/*.so"))
# Loads a plugin as ParaView does.
HOST = """
#include <dlfcn.h>
#include <link.h>
#include <cstdio>
#ifdef MINOR
struct vtkSMProxyManager { static int GetVersionMajor(), GetVersionMinor(); };
int vtkSMProxyManager::GetVersionMajor() { return 5; }
int vtkSMProxyManager::GetVersionMinor() { return MINOR; }
#endif
int main(int, char** paths) {
  for (++paths; *paths; ++paths) {
    void* plugin = dlopen(*paths, RTLD_LAZY | RTLD_GLOBAL);
    if (reinterpret_cast<void* (*)()>(dlsym(plugin, "pv_plugin_instance"))())
      return 1;
  }
  for (link_map* library = _r_debug.r_map; library; library = library->l_next)
    puts(library->l_name);
}
"""


@pytest.mark.parametrize(
    ("flags", "words"), [(["-DMINOR=4"], "this is ParaView 5.4"), ([], "another version or build")]
)
def test_another_paraview_is_refused(tmp_path, flags, words):
    (tmp_path / "host.cxx").write_text(HOST)
    compiler = os.environ.get("CXX", "c++")
    finish([compiler, "host.cxx", "-o", "host", "-rdynamic", "-ldl", *flags], cwd=tmp_path)
    printed = finish([tmp_path / "host", *PLUGINS])
    assert PLUGINS and printed.count(words) == len(PLUGINS)
    assert "libc.so" in printed and "libvtkCommonCore" not in printed
