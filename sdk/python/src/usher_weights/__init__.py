"""Write weight plugins for usher.

A weight gives each job, or each tenant, a factor from 0 to 1. The smallest plugin is::

    #!/usr/bin/env python3
    from usher_weights import Flat, serve

    serve(Flat(lambda job: 1.0 if job.meta.get("urgent") == "true" else 0.0))

A factor that changes is answered as a curve: see PerJob, PerTenant and PerRunTime. Configurable
reads the weight's block in the queue's config. A weight's functions are called one at a time.
"""

from ._config import Config, ConfigError
from ._serve import serve
from ._weights import Answer, Configurable, Flat, Instant, Job, PerJob, PerRunTime, PerTenant, Tenant, Weight

__all__ = [
    "Answer",
    "Config",
    "ConfigError",
    "Configurable",
    "Flat",
    "Instant",
    "Job",
    "PerJob",
    "PerRunTime",
    "PerTenant",
    "Tenant",
    "Weight",
    "serve",
]
