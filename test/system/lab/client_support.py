"""What the scripts that use Debian's client libraries share."""
import threading
from concurrent.futures import ThreadPoolExecutor

from openstack import config


def log_in():
    """A session from the OS_* variables. It has its token already, so threads do not queue for one."""
    session = config.get_cloud_region(load_yaml_config=False).get_session()
    session.get_token()
    return session


def at_once(action, items):
    """Gives each item a thread, and releases them together. The first failure is raised."""
    start = threading.Barrier(len(items))

    def act(item):
        start.wait()
        return action(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(act, items))
