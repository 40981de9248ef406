#!/bin/bash
# vpc.sh VPC_ID readies an empty VPC for the cluster "prod": one public subnet, its route table, and the nodes'
# security group. The VPC needs the range 10.0.0.0/16 and an IPv6 /56. It prints what to launch instances with.
set -euo pipefail
vpc=$1
tag='Tags=[{Key=kubernetes.io/cluster/prod,Value=owned}]'
ec2() { aws ec2 --output text "$@"; }

ipv6=$(ec2 describe-vpcs --vpc-ids "$vpc" --query 'Vpcs[0].Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock')
subnet=$(ec2 create-subnet --vpc-id "$vpc" --cidr-block 10.0.0.0/20 --ipv6-cidr-block "${ipv6%/*}/64" \
	--tag-specifications 'ResourceType=subnet,Tags=[{Key=kubernetes.io/role/elb,Value=1}]' --query Subnet.SubnetId)
gateway=$(ec2 create-internet-gateway --query InternetGateway.InternetGatewayId)
# The agent keeps its routes in every table that has the cluster's tag.
table=$(ec2 create-route-table --vpc-id "$vpc" --tag-specifications "ResourceType=route-table,$tag" --query RouteTable.RouteTableId)
group=$(ec2 create-security-group --vpc-id "$vpc" --group-name prod-nodes --description 'Nodes of prod' \
	--tag-specifications "ResourceType=security-group,$tag" --query GroupId)
{
	ec2 attach-internet-gateway --vpc-id "$vpc" --internet-gateway-id "$gateway"
	ec2 create-route --route-table-id "$table" --destination-cidr-block 0.0.0.0/0 --gateway-id "$gateway"
	ec2 create-route --route-table-id "$table" --destination-ipv6-cidr-block ::/0 --gateway-id "$gateway"
	ec2 associate-route-table --route-table-id "$table" --subnet-id "$subnet"
	# Routed pods' addresses belong to no ENI, so a rule for the group alone would leave them out.
	ec2 authorize-security-group-ingress --group-id "$group" --ip-permissions \
		"IpProtocol=-1,UserIdGroupPairs=[{GroupId=$group}],IpRanges=[{CidrIp=10.244.0.0/16}],Ipv6Ranges=[{CidrIpv6=$ipv6}]"
} >/dev/null

echo "--subnet-id $subnet --security-group-ids $group --ipv6-address-count 1 --associate-public-ip-address"
