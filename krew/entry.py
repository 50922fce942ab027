"""Where the self-contained executable starts."""

import os

from kubectl_pool.cli.main import main

# The loader has already read the bundle's library path. Programs that we start must get the user's own instead.
if (users_own := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
    os.environ["LD_LIBRARY_PATH"] = users_own
else:
    os.environ.pop("LD_LIBRARY_PATH", None)
for name in [name for name in os.environ if name.startswith("_PYI_")]:
    del os.environ[name]

main()
