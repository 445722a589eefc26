"""The yardstick for `pull`: fetch raw usage with prometheus-api-client's own calls, and no more.

python -m benchmarks.plain_client URL START END
"""

import sys
from datetime import datetime, timedelta

from prometheus_api_client import PrometheusConnect

if __name__ == "__main__":
    url, start, end = sys.argv[1:]
    client = PrometheusConnect(url)
    for metric in ("container_cpu_usage_seconds_total", "container_memory_working_set_bytes"):
        series = client.get_metric_range_data(
            metric + '{container!="",container!="POD"}',
            start_time=datetime.fromisoformat(start),
            end_time=datetime.fromisoformat(end),
            chunk_size=timedelta(days=1),
        )
        print(metric, sum(len(one["values"]) for one in series))
