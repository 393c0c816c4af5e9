"""all_runs"""

from headrace.web.rendering import router

routes = router()
