package events

import "testing"

func TestRegionComesFromEveryFormOfHost(t *testing.T) {
	for host, want := range map[string]struct {
		region  string
		special bool
	}{
		"sqs.eu-west-1.amazonaws.com":                       {"eu-west-1", false},
		"SQS.eu-west-1.amazonaws.com:443":                   {"eu-west-1", false},
		"eu-west-1.queue.amazonaws.com":                     {"eu-west-1", false},
		"queue.amazonaws.com":                               {"us-east-1", false},
		"sqs.cn-north-1.amazonaws.com.cn":                   {"cn-north-1", false},
		"sqs.eusc-de-east-1.amazonaws.eu":                   {"eusc-de-east-1", false},
		"sqs-fips.us-gov-west-1.amazonaws.com":              {"us-gov-west-1", true},
		"sqs.eu-west-1.api.aws":                             {"eu-west-1", true},
		"vpce-0a1b-c2d3.sqs.eu-west-1.vpce.amazonaws.com":   {"eu-west-1", true},
		"sqs.eu-west-1.amazonaws.com.example":               {},
		"vpce-0a1b.vpce-svc-1.eu-west-1.vpce.amazonaws.com": {"", true},
	} {
		server, region, err := locate("https://" + host + "/123456789012/q")
		if err != nil || region != want.region || isSpecial(server) != want.special {
			t.Errorf("%s gives %s in %q, %v", host, server, region, err)
		}
	}
}
