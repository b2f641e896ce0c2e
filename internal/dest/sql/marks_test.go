package sql

import "testing"

func TestFilesOfOneRunShowTheirOwnDecimalMarks(t *testing.T) {
	bothWays(t, func(r *rig) {
		for _, way := range []struct{ oneByOne, reversed bool }{{false, false}, {true, false}, {true, true}} {
			r.reset()
			r.OneByOne, r.Reversed = way.oneByOne, way.reversed
			r.put("point.csv", "id,amount\n1,\"1,234\"\n2,0.25\n")
			r.put("comma.csv", "id;amount\n3;1.234\n4;12,50\n")
			r.put("whole.csv", "id;amount\n5;7\n")
			r.load("comma.csv", "point.csv", "whole.csv")
			r.want("id,amount", "1|1234.00", "2|0.25", "3|1234.00", "4|12.50", "5|7.00")

			r.put("doubtful.csv", "id|amount\n6|1,234\n")
			r.fails("doubtful.csv", "line 2", `"1,234"`, "--decimal-mark")
			r.remove("doubtful.csv")
		}
	})
}

func TestALaterFileShowsAnotherDecimalMark(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("1.csv", "kg;price\n0,5;1,5\n")
		r.load("1.csv")
		r.put("2.csv", "kg;price\n2.000;3\n") // the mark is remembered
		r.load("2.csv")
		r.put("3.csv", "kg,price\n1.125,2\n")
		r.load("3.csv")
		r.want("kg,price", "0.500|1.5", "2000.000|3.0", "1.125|2.0")
	})
}

func TestARememberedMarkIsNotForcedOnAFileThatLooksOtherwise(t *testing.T) {
	onEach(t, func(r *rig) {
		r.put("1.csv", "kg,price\n0.125,1.5\n")
		r.load("1.csv")
		for _, body := range []string{"kg;price\n1,234;2\n", "kg|price\n1,234|2,5\n", "kg|price\n1.234|2,5\n"} {
			r.put("2.csv", body)
			r.fails("2.csv", `"kg"`, "--decimal-mark")
		}
		r.Format.DecimalMark = "comma"
		r.load("2.csv")
		r.want("kg,price", "0.125|1.5", "1234.000|2.5")
	})
}
