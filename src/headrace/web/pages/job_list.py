"""job_list"""

from headrace.web.rendering import router

routes = router()
