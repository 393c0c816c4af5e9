"""job"""

from headrace.web.rendering import router

routes = router()
