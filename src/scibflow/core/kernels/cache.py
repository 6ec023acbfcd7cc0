"""Where a kernel's machine code is kept, so that many machines can share one folder.

Numba keeps all versions of a function under one index, and numbers their files without a lock.
Two jobs that compile at once, for different processors or argument types, can take the same
number and then load each other's code. Here, whatever decides the code is in the file's name, so
jobs that write the same file write the same thing.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


class KernelCache(FunctionCache):
    """Numba's cache, with separate files for each processor, signature and version of the source.

    Numba still chooses the folder: `NUMBA_CACHE_DIR` if that is set, otherwise `__pycache__`, or
    the user's cache folder if the package is read-only.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file. Its code also depends on the subroutines and
        # constants beside it, and on the compile options and vector operations in this folder.
        folders = Path(inspect.getfile(function)).parent, Path(__file__).parent
        self._source_digests = [_source_digest(folder) for folder in folders]

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the stored code for these argument types, or None."""
        self._choose_files(signature, target_context)
        return super().load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store newly compiled code."""
        self._choose_files(signature, compiled.target_context)
        super().save_overload(signature, compiled)

    def _choose_files(self, signature: Any, target_context: Any) -> None:
        # The platform, and the processor's name and features or those that the user set.
        processor = target_context.codegen().magic_tuple()
        version = repr((processor, signature, self._source_digests, numba.__version__))
        digest = hashlib.sha256(version.encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=f"{self._impl.filename_base}.{digest}",
            source_stamp=self._impl.locator.get_source_stamp(),
        )


@cache
def _source_digest(folder: Path) -> str:
    """Hash the Python modules in a folder; editors' hidden files are not among them."""
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("[!.]*.py")))
    return hashlib.sha256(sources).hexdigest()
