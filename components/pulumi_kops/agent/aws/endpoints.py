"""Where a service is, in each partition."""

import os

# By signing name: how the SDKs spell the service in AWS_ENDPOINT_URL_<SERVICE>
_VARIABLES = {
    "autoscaling": "AUTO_SCALING",
    "ec2": "EC2",
    "elasticloadbalancing": "ELASTIC_LOAD_BALANCING_V2",
    "logs": "CLOUDWATCH_LOGS",
    "route53": "ROUTE_53",
    "s3": "S3",
    "sts": "STS",
}
# By how a region's name starts: Route 53's one host in that partition, and its signing region
_ROUTE53 = {
    "cn-": ("route53.amazonaws.com.cn", "cn-northwest-1"),
    "us-gov-": ("route53.us-gov.amazonaws.com", "us-gov-west-1"),
    "": ("route53.amazonaws.com", "us-east-1"),
}


def _override(service: str) -> str | None:
    own = os.environ.get(f"AWS_ENDPOINT_URL_{_VARIABLES[service]}")
    return (own or os.environ.get("AWS_ENDPOINT_URL", "")).rstrip("/") or None


def _locate(service: str, region: str) -> tuple[str, str]:
    if service == "route53":
        return next(found for start, found in _ROUTE53.items() if region.startswith(start))
    return f"{service}.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}", region


def signing_region(service: str, region: str) -> str:
    return _locate(service, region)[1]


def service_url(service: str, region: str) -> str:
    return _override(service) or f"https://{_locate(service, region)[0]}"


def public_bucket_url(bucket: str, region: str) -> str:
    host = _locate("s3", region)[0]
    # S3's wildcard certificate does not cover a name with dots.
    return f"https://{host}/{bucket}" if "." in bucket else f"https://{bucket}.{host}"


def bucket_url(bucket: str, region: str) -> str:
    override = _override("s3")
    return f"{override}/{bucket}" if override else public_bucket_url(bucket, region)
