#!/usr/bin/env bash
# Gives the new environment a `fairfold-job` that runs the workflow's own copy of the package with
# this environment's libraries. Installing a second copy would let the two drift apart.
set -euo pipefail

cat > "$CONDA_PREFIX/bin/fairfold-job" <<'END'
#!/usr/bin/env python
import importlib.util
import os
import sys

path = os.path.join(os.environ["FAIRFOLD_PACKAGE"], "__init__.py")
spec = importlib.util.spec_from_file_location("fairfold", path)
sys.modules["fairfold"] = importlib.util.module_from_spec(spec)

from fairfold.workflow.jobs import main

main()
END
chmod +x "$CONDA_PREFIX/bin/fairfold-job"
